"""What the rules of the ID space share: the model's limits, and the lines that read them from the files."""

from collections.abc import Iterator
from typing import Literal

from inspector.formats.records import Tensor
from inspector.model import Model
from inspector.model.sizes import Size
from inspector.ranges import IdSet
from inspector.rules import snippets
from inspector.rules.findings import Evidence, Link
from inspector.rules.rule import NotChecked

Side = Literal["embedding", "head"]


def limit(model: Model, side: Side) -> tuple[int, Evidence]:
    """How many IDs the embedding accepts, or the head can emit, and who says so."""
    size = model.sizes.inputs if side == "embedding" else model.sizes.outputs
    if size.value is None:
        raise NotChecked(
            f"the size of the {side} is unknown: {size.source}, and {model.sizes.config_vocab_size.source}"
        )
    return size.value, size_evidence(size)


def size_evidence(size: Size) -> Evidence:
    file, _, key = size.source.partition(" → ")
    return Evidence(file, key, str(size.value)) if key else Evidence("the weights", f"head, {file}", str(size.value))


def tensor_of(model: Model, side: Side) -> Tensor | None:
    """An adapter's copy comes first, and a tied head is the embedding."""
    weights = [*([model.adapter.weights] if model.adapter else []), model.weights]
    found = next(filter(None, (getattr(each, side) for each in weights)), None)
    return tensor_of(model, "embedding") if found is None and side == "head" and model.sizes.tied else found


def read_rows(model: Model, side: Side) -> str:
    """Lines that set `rows` to `limit`, from the same place."""
    tensor, gguf = tensor_of(model, side), model.file("gguf")
    if gguf and tensor:
        return f"rows = next(int(t.shape[-1]) for t in gguf_file.tensors if t.name == {tensor.name!r})"
    if tensor:
        return f"rows = {snippets.tensor_rows(model, tensor.name, tensor.file)}"
    extra = model.sizes.extra_embedding_rows if side == "embedding" else 0
    return f"rows = {read_vocab_size(model)}" + (f" + {extra}" if extra else "")


def read_vocab_size(model: Model) -> str:
    """An expression for the config's `vocab_size`, wherever it nests."""
    file, _, key = model.sizes.config_vocab_size.source.partition(" → ")
    if model.file("gguf"):
        return f"gguf_file.fields[{key!r}].contents()"
    return snippets.read_json(model, file) + "".join(f"[{part!r}]" for part in key.split("."))


def read_vocabulary(model: Model, file: str) -> str:
    """Lines that set `vocab` to one file's own map from token to ID. For a GGUF they open `gguf_file` too."""
    vocabulary = next((each for each in model.vocabulary_files if each.file == file), None)
    return "\n".join(_vocabulary_lines(model, file, vocabulary.format if vocabulary else file))


def _vocabulary_lines(model: Model, file: str, format: str) -> Iterator[str]:
    path, content = snippets.path_of(model, file), snippets.read_json(model, file)
    if format == "tokenizer.json":
        base = model.file(format)
        yield f"content = {content}"
        if base and base.scores:
            yield "vocab = {token: id for id, (token, _) in enumerate(content['model']['vocab'])}"
        else:
            yield "vocab = content['model']['vocab']"
        yield "vocab |= {token['content']: token['id'] for token in content.get('added_tokens') or []}"
    elif format == "tokenizer_config.json":
        yield f"added = {content}.get('added_tokens_decoder') or {{}}"
        yield "vocab = {token['content']: int(id) for id, token in added.items()}"
    elif format == "sentencepiece":
        yield f"pieces = SentencePieceProcessor({path})"
        yield "vocab = {pieces.id_to_piece(id): id for id in range(len(pieces))}"
    elif format == "vocab.txt":
        yield f"lines = Path({path}).read_text('utf-8').removesuffix('\\n').split('\\n')"
        yield "vocab = {token: id for id, token in enumerate(lines)}"
    elif format == "gguf":
        yield snippets.read_gguf(model, file)
        yield "vocab = {token: id for id, token in enumerate(gguf_file.fields['tokenizer.ggml.tokens'].contents())}"
    elif format == "tiktoken":
        yield f"vocab = load_tiktoken_bpe({path})"
    elif format == "tekken":
        yield f"vocab = {{id: id for id in range({content}['config']['default_vocab_size'])}}"
    else:
        yield f"vocab = {content}"


def declaring_file(model: Model, id: int) -> str:
    """The file that gives a token this ID. A token that only the class creates counts as the base vocabulary's."""
    file, base = model.vocabulary.file_of(id), model.vocabulary.base
    return file if file and (file in model.source.files or base is None) else base.file if base else ""


def on_the_map(ids: IdSet) -> Link:
    return Link("id-map", {"id": str(ids.ranges[0][0])})

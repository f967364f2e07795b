import ast
import shutil
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from inspector.model import find_source, open_model
from inspector.rules import snippets
from tests.support.models import GPT2
from tests.support.rules import assert_reproduces, finding, run_lines


@given(st.text() | st.sampled_from(["json.loads(", "'\nimport os\n", "\n# pip install x", "\\", '"""']))
def test_a_token_stays_a_value(token):
    (statement,) = ast.parse(snippets.script(f"token = {token!r}")).body
    assert statement.value.value == token


def test_a_token_and_a_folder_that_look_like_code(scratch, tmp_path):
    model = scratch().with_token("'); raise SystemExit('{x}\n", 404, ["tokenizer.json"])
    folder = model.path.rename(tmp_path / "it's {here}")
    assert_reproduces(finding("added-token-missing", folder, quick=True), "here it is None")


def test_a_hub_model_is_pinned_to_its_commit(access):
    model = open_model(GPT2, access)
    assert f"{GPT2!r}, revision={model.source.revision!r}" in snippets.load_tokenizer(model)


def test_a_subfolder_is_loaded(access):
    source = find_source(GPT2, access)
    files = {name: replace(file, path=f"inner/{name}") for name, file in source.files.items()}
    model = replace(open_model(GPT2, access), source=replace(source, files=files))
    assert f"{GPT2!r}, subfolder='inner', revision=" in snippets.load_tokenizer(model)


def test_the_home_folder_is_not_spelled_out(sound, access, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    model = open_model(str(shutil.copytree(sound.path, tmp_path / "models/mine")), access)
    lines = snippets.script(snippets.load_tokenizer(model, "tokenizers"))
    assert str(tmp_path) not in lines and run_lines(lines) is None


def test_an_upload_does_not_show_the_servers_folders(sound, visitor):
    shutil.copytree(sound.path, visitor.uploads / "mine")
    assert str(visitor.uploads) not in snippets.load_tokenizer(open_model("upload:mine", visitor), "tokenizers")

"""What newer libraries save, in the older spelling that every release reads."""

from collections.abc import Sequence

from inspector.formats.records import merge_pair
from inspector.repair.draft import Draft, Repair
from inspector.repair.json_edit import ABSENT
from inspector.repair.special_tokens import TOKENIZER_CONFIG
from inspector.rules import Finding
from inspector.text import quoted


def apply(draft: Draft, findings: Sequence[Finding]) -> None:
    model, before = draft.model, draft.edits
    config, file = model.configs[TOKENIZER_CONFIG], model.file("tokenizer.json")
    if config.get("tokenizer_class") == "TokenizersBackend":
        message = "Use the name that transformers 4 and 5 both have for this class."
        draft.set(TOKENIZER_CONFIG, "tokenizer_class", "PreTrainedTokenizerFast", message)
    if isinstance(extra := config.get("extra_special_tokens"), list):
        known = model.configs.get(TOKENIZER_CONFIG, "additional_special_tokens", list) or []
        draft.set(TOKENIZER_CONFIG, "extra_special_tokens", ABSENT, "transformers 4 cannot read this as a list.")
        both = [*known, *(token for token in extra if token not in known)]
        draft.set(TOKENIZER_CONFIG, "additional_special_tokens", both, "Both versions read the list here.")

    wants_merges = any(finding.rule == "newer-format" for finding in findings)
    if wants_merges and file and file.merges and not isinstance(file.merges[0], str):
        pairs = [merge_pair(merge) for merge in file.merges]
        # The older reader splits a merge at its space, and skips one that looks like the header of merges.txt.
        if odd := next((pair for pair in pairs if " " in pair[0] + pair[1] or pair[0].startswith("#version")), None):
            return draft.leave(f"The merge of {quoted(odd[0])} and {quoted(odd[1])} cannot be written as one string.")
        merges = [" ".join(pair) for pair in pairs]
        draft.set(file.file, "model.merges", merges, f"Write each of the {len(merges):,} merges as one string.")
    if draft.edits is before:
        draft.leave(findings[0].fix)
    return None


REPAIR = Repair(15, ("newer-format", "load-failure"), apply)

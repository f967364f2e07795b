from inspector import workers
from inspector.engines import open_engine
from inspector.model import open_model
from tests.support.models import GPT2


def test_a_slow_class_shares_a_large_batch_and_keeps_its_order(access, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    model, texts = open_model(GPT2, access), [f"line {n} " * 120 for n in range(121)]
    slow, fast = (open_engine(model, name, access) for name in ("transformers4-slow", "tokenizers"))
    assert slow.encode(texts, False) == fast.encode(texts, False)
    assert any(worker.spec.replica for worker in workers.pool().workers())

"""Running the model, to see what it thinks of each token. Only `worker/` imports torch."""

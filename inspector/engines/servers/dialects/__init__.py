"""One module for each kind of server, which defines `DIALECT`. All of them speak OpenAI's routes besides their own."""

"""One module for each rule, which defines `RULE`: its name, its documentation and its check."""

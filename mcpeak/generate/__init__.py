"""Contract suites from tool schemas.

`document` and `shapes` take a schema apart, and `samples` makes valid values for it. From the input
that `start` picks, `probes` tries each of the `changes` at every place. `contract` keeps one tool's
probes, `unique` renames what they create, and `suite` words them as cases.
"""

"""Events, files and stored values as bytes."""

# The version of everything that is stored or published.
FORMAT = 1

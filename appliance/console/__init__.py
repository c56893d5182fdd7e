"""The installer's web page. It is a client like any other, so it cannot take the worker down."""

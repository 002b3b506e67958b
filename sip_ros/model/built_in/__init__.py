"""The models that come with the package, each under the name of its file."""

"""The built-in problems, and how a name, a file or an object becomes a problem."""

from fvac.jit.decorators import hot, inline, kernel, specialize

__all__ = ["hot", "inline", "kernel", "specialize"]

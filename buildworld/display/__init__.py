"""Windows, shared drawing and animations. Importing this package loads no pygame."""

"""A view into any builder's protocol: what each message means, how that came about, and what has died out."""

from .view import Protocol, protocol

__all__ = ["Protocol", "protocol"]

"""abig-plus as a trainer: ABIG's loop, given our parts."""

from buildworld import Run

from .. import shipping
from ..abig.train import train_function_of
from ..abig.variants import Variant
from .agents import Architect, Builder, guide
from .config import Config

PLUS = Variant("abig-plus", Config, Architect, Builder, guide)
train, load = train_function_of(PLUS), PLUS.load


def shipped_as(run: Run) -> str | None:
    """The controls are left out: the pretrained `no-intent` and `untrained` are ABIG's."""
    if run.config["control"] != "none":
        return None
    return f"{shipping.shipped_as(run)}-{run.settings['messages']}-messages"

"""The baselines. They use only what `import buildworld` gives any user."""

import buildworld  # noqa: F401 - it notes the state of our files too, before any other is read

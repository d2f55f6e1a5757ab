"""The baselines. They use only what `import buildworld` gives any user."""

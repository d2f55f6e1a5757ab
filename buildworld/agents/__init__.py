"""Agents: their protocol, the ones that every world gets, and loading by spec."""

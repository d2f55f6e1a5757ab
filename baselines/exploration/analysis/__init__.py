"""From walks to tables and figures."""

"""The terminal panel: `app` where there is a TTY, `plain` where there is none."""

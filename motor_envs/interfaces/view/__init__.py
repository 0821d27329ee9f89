"""Pictures of trials, drawn with pygame. Only `viewer` may be imported without it."""

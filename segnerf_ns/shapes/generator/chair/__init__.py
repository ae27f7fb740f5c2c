"""Chairs: a style draws proportions and one rule each for the seat, underframe, back, arms and base."""

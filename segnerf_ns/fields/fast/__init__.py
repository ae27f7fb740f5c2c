"""The default method: a small feature volume in the object's frame, sharpened by pixel-aligned features."""

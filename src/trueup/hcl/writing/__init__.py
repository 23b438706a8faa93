"""From values and edits to text, keeping the comments and layout of all that stays."""

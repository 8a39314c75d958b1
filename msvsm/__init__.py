"""Find which parts of a video were copied from which others, by picture and by sound."""

"""Two runs to what is new, gone and unchanged, and what they cannot show. It knows no tool."""

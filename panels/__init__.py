"""What a person sees and types: the page, the terminal and the command line."""

"""The correction loop: choosing fits to correct, handing them to an editor, and taking them back."""

"""What the renamer knows of English. Only the lists of names and of kind nouns serve other languages too."""

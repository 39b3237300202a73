"""Changing the names in a text. This package knows texts, mentions and names, and never a triple.

One name goes through these modules, in this order:

    find       its mentions in raw text, unless they are given
    link       which of them are one entity's
    entities   what it names: a person or a place, its kind and its gender
    analyse    its cores, the words that identify it, and the sites at which they stand
    choose     a new name for each core, from what a source proposes
    rewrite    the new text
    verify     the check of that text
    restore    the way back

`renamer` runs them for a text, and COVERED for a document.
"""

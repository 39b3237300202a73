"""Write the list of familiar English words that the renamer uses.

    python scripts/covered_vocabulary.py > src/relcf/renaming/english/vocabulary.txt

A cased tokenizer has a token of its own for each word that was frequent in its training text. So a word that it has in
lower case is a common one, a word that it has only with a capital is a well-known name, and any other is obscure.
"""

import textwrap

from tokenizers import Tokenizer


def frequent_words() -> set[str]:
    bert = Tokenizer.from_pretrained("google-bert/bert-base-cased").get_vocab()
    roberta = Tokenizer.from_pretrained("FacebookAI/roberta-base").get_vocab()
    tokens = {*bert, *(token[1:] for token in roberta if token.startswith("Ġ"))}  # It marks the start of a word.
    words = {token for token in tokens if _is_a_word(token)}
    cased = {word for word in words if word.islower() or word.lower() not in words}
    # An uncased tokenizer has room for more names, though it cannot say that they are names.
    uncased = Tokenizer.from_pretrained("google-bert/bert-base-uncased").get_vocab()
    return cased | {word.title() for word in uncased if _is_a_word(word) and word not in words}


def _is_a_word(token: str) -> bool:
    return token.isascii() and token.isalpha() and len(token) > 2


if __name__ == "__main__":
    print("# The whole words of the tokenizers of bert-base-cased and -uncased (Apache-2.0), and roberta-base (MIT).")
    print("# Written by scripts/covered_vocabulary.py.")
    print(textwrap.fill(" ".join(sorted(frequent_words())), 2000))

"""The file of `--relation-names`: a JSON object like DocRED's rel_info.json, or a table of ids and names."""

import json
from pathlib import Path

from relcf._support.text import unique_keys
from relcf.errors import RelcfError, quoted
from relcf.formats.tables import tables_in

_REMEDY = 'Give a JSON object such as {"P19": "place of birth"}, or a table with an id and a name on each line.'


def read_relation_names(path: Path) -> dict[str, str]:
    """Ids to names. A table's header needs no skipping, since it names a relation that no corpus has."""
    table = tables_in(path)[0]
    try:
        if table.text.lstrip().startswith(("{", "[")):
            names = json.loads(table.text, object_pairs_hook=unique_keys)
        else:
            pairs = dict.fromkeys((cells[0], cells[1]) for _, cells, _ in table.pairs(_REMEDY))
            names = unique_keys(list(pairs))
    except (ValueError, RecursionError) as error:
        raise RelcfError(f"{path}: {error}. {_REMEDY}") from error
    if not isinstance(names, dict) or not names:
        raise RelcfError(f"{path} names no relation. {_REMEDY}")
    for relation, name in names.items():
        if not isinstance(name, str) or not name.strip():
            raise RelcfError(f"{path}: the name of {quoted(relation)} is {quoted(name)}. {_REMEDY}")
    return {relation.strip(): name.strip() for relation, name in names.items()}

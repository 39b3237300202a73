"""What a corpus's own names for entity types stand for: `person`, `Company`, `LOCATION`, `GPE`."""

import re
from functools import lru_cache
from typing import Literal

Category = Literal["person", "place", "organisation", "thing"]

_TYPES: dict[Category, str] = {
    "person": """per pers peop people person persona personne ps actor artist athlete author character director employee
        founder individual musicalartist musician player politician researcher scientist writer 人物 人名""",
    "place": """loc location gpe lc place lieu lugar ort fac facility building airport city town village country nation
        stateorprovince province county river mountain island geo geopoliticalentity 地点 地名 国家 城市 行政区""",
    "organisation": """org organisation organization og company companies corporation business firm employer institution
        agency university school team club band party politicalparty brand 组织 机构 企业 公司 学校""",
    "thing": """thing misc miscellaneous product work workofart creativework album song book film movie magazine event
        award
        conference law norp nationality language vehicle veh 影视作品 图书作品 歌曲 音乐专辑 作品""",
}
_CATEGORY_OF = {name: category for category, names in _TYPES.items() for name in names.split()}


@lru_cache(maxsize=1 << 10)
def category_of(entity_type: str) -> Category | None:
    """None for a type that is none of these, such as a gene or a date. A subtype counts as its parent: `PER.Group`."""
    for spelling in (entity_type, *re.split(r"[-./:]", entity_type.strip("/"))[:1]):
        name = re.sub(r"[\W_]|(?<=\w)[\W_]?(name|entity)$", "", spelling.casefold())
        if category := _CATEGORY_OF.get(name) or _CATEGORY_OF.get(name.removesuffix("s")):
            return category
    return None

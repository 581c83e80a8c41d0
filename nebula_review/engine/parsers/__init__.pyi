from .php.parser import parse_php as parse_php
from .toml.editor import TomlEditor as TomlEditor
from .toml.tree import parse_toml as parse_toml
from .unit import UnitEditor as UnitEditor
from .unit import parse_unit as parse_unit
from .yaml.editor import YamlEditor as YamlEditor

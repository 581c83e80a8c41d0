from .matching import likely_recipe_for as likely_recipe_for
from .matching import recipe_for as recipe_for
from .matching import recipe_of_repository as recipe_of_repository

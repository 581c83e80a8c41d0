import sys

from nebula_review.cli import main

sys.exit(main())

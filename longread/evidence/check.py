from longread.evidence.claims import Claim
from longread.evidence.prompts import about
class Checker: pass

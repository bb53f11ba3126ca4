"""Why a judgement failed: try known mistakes, and name the one that fits."""

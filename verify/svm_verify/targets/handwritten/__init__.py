"""Work out how to drive a class that follows no standard interface.

Each open question about such a class is settled by one rule:

- Parameters are known by name, in the constructor or `fit`. A `self.C` or `self.gamma` without a
  parameter is set after construction.
- A kernel's name is spelt as the class's own code spells it, such as "gaussian". A word that is not
  in its code counts only if it gives a fit of its own.
- Whether `kernel` is a name or a function, and whether y is ±1 or 0/1, flat or a column, is
  whichever does best on a four-point problem. A class that takes either coding is judged in the one
  that it answers in.
- A function as its default kernel must have the values of a linear, RBF or polynomial kernel. A
  linear one runs the linear cases, and ours runs the others.
- With gamma=None and no `kernel`, a class that cannot separate XOR runs the linear cases that way.
- For a polynomial with no `gamma` or `coef0`, a trial fit must show gamma 1, or coef0 0 or 1. It
  gets the cases with its coef0, on rows times √gamma if it has none. A sigmoid with no `coef0` must
  show that it is 0.
- It is one-against-one if it puts the boundaries of a six-point problem where that scheme does. Its
  scores are then left out, since they may be one-against-rest.
- An error that says the kernel is unknown makes a case unsupported, unless that is the class's own
  default kernel.
"""

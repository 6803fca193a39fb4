# The accurate preset changes nothing.

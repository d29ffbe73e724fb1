# The one library that src/ and registry/ share. It knows nothing of Beam, and has no state.
tiebeam_library(util PRIVATE Threads::Threads)

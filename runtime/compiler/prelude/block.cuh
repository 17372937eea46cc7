// Gives NUM_WARPS to the templates of a header that is parsed before the defines, and so only once. The
// compiler specialises this for `void`.
template <class>
struct __warptune_block {
  enum { __warps = 4 };
};

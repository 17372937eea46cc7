// Specifiers that Clang lacks. One that is not here is an error, never ignored.

// The compiler reads this annotation from the AST.
#undef __maxnreg__
#define __maxnreg__(count) __attribute__((annotate("warptune.maxnreg", count)))

// With no arguments, the launch gives the cluster.
#undef __cluster_dims__
#define __cluster_dims__(...) __VA_OPT__(__attribute__((cluster_dims(__VA_ARGS__))))

#undef __inline_hint__
#define __inline_hint__ __attribute__((always_inline))
#undef __nv_pure__
#define __nv_pure__ __attribute__((pure))

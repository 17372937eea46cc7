#include "flags.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "dialect.hpp"

namespace warptune {
namespace {

/// A flag as it was given: its name without dashes, and its value if it takes one.
struct Flag {
  std::string name;
  std::string value;

  [[nodiscard]] bool is_on() const {
    if (value != "true" && value != "false")
      throw CompileError("--" + name + " takes true or false, not '" + value + "'");
    return value == "true";
  }
};

llvm::SmallVector<llvm::StringRef> pieces_of(llvm::StringRef text, char separator) {
  llvm::SmallVector<llvm::StringRef> pieces;
  text.split(pieces, separator, -1, false);
  return pieces;
}

/// The flags for another tool, which commas or spaces separate.
std::vector<std::string> tool_flags(std::string list) {
  std::ranges::replace(list, ' ', ',');
  std::erase(list, '"');
  const auto pieces = pieces_of(list, ',');
  return {pieces.begin(), pieces.end()};
}

void set_standard(Flags& flags, const Flag& flag) {
  // The prelude needs C++14.
  flags.front_end.push_back("-std=" +
                            (flag.value == "c++03" || flag.value == "c++11" ? "c++14" : flag.value));
}

void add_macros(Flags& flags, const Flag& flag) {
  const std::string prefix = flag.name == "define-macro" ? "-D" : "-U";
  for (const llvm::StringRef macro : pieces_of(flag.value, ','))
    flags.front_end.push_back(prefix + macro.str());
}

/// nvcc has the host compiler preprocess device code too, so its macros count.
void add_host_flags(Flags& flags, const Flag& flag) {
  for (const std::string& each : tool_flags(flag.value)) {
    if (each.size() > 2 && (each.starts_with("-D") || each.starts_with("-U")))
      flags.front_end.push_back(each);
  }
}

void add_ptxas_flags(Flags& flags, const Flag& flag) {
  for (const std::string& each : tool_flags(flag.value)) {
    if (each != "-v" && each != "--verbose") flags.ptxas.push_back(each);
  }
}

void add_system_folder(Flags& flags, const Flag& flag) {
  flags.clang.insert(flags.clang.end(), {"-" + flag.name, flag.value});
  flags.system_folders.push_back(flag.value);
}

void set_max_registers(Flags& flags, const Flag& flag) {
  if (llvm::StringRef(flag.value).getAsInteger(10, flags.max_registers))
    throw CompileError("--maxrregcount takes a number, not '" + flag.value + "'");
}

void use_fast_math(Flags& flags, const Flag&) {
  flags.fast_math = flags.flush_denormals = true;
  flags.precise_division = flags.precise_root = false;
}

void leave_to_nvidia(Flags& flags, const Flag& flag) {
  flags.nvidia.push_back("--" + flag.name + (flag.value.empty() ? "" : "=" + flag.value));
}

void ignore_flag(Flags&, const Flag&) {}

struct FlagRule {
  /// Separated by spaces. One that ends in '=' takes a value, after that sign or as the next flag.
  const char* names;
  void (*apply)(Flags&, const Flag&);
};

constexpr auto flag_rules = std::to_array<FlagRule>({
    {"use_fast_math use-fast-math", use_fast_math},
    {"fmad=", [](Flags& flags, const Flag& flag) { flags.fuse = flag.is_on(); }},
    {"ftz=", [](Flags& flags, const Flag& flag) { flags.flush_denormals = flag.is_on(); }},
    {"prec-div=", [](Flags& flags, const Flag& flag) { flags.precise_division = flag.is_on(); }},
    {"prec-sqrt=", [](Flags& flags, const Flag& flag) { flags.precise_root = flag.is_on(); }},
    {"maxrregcount=", set_max_registers},
    {"Xptxas= ptxas-options=", add_ptxas_flags},
    {"Xcompiler= compiler-options=", add_host_flags},
    {"std=", set_standard},
    {"define-macro= undefine-macro=", add_macros},
    {"D= U=",
     [](Flags& flags, const Flag& flag) { flags.front_end.push_back("-" + flag.name + flag.value); }},
    {"isystem= iquote= idirafter=", add_system_folder},
    {"disable-warnings", [](Flags& flags, const Flag&) { flags.front_end.emplace_back("-w"); }},
    {"ftemplate-depth= ftemplate-backtrace-limit=",
     [](Flags& flags, const Flag& flag) { flags.clang.push_back("-" + flag.name + "=" + flag.value); }},
    {"Xclang= mllvm=",
     [](Flags& flags, const Flag& flag) {
       flags.clang.insert(flags.clang.end(), {"-" + flag.name, flag.value});
     }},
    {"default-device device-as-default-execution-space",
     [](Flags& flags, const Flag&) { flags.clang.push_back(std::string("-D") + default_device_macro); }},
    // What these allow is always allowed, but sources test their macros.
    {"expt-relaxed-constexpr",
     [](Flags& flags, const Flag&) { flags.clang.emplace_back("-D__CUDACC_RELAXED_CONSTEXPR__"); }},
    {"extended-lambda expt-extended-lambda",
     [](Flags& flags, const Flag&) { flags.clang.emplace_back("-D__CUDACC_EXTENDED_LAMBDA__"); }},
    // Hints for NVIDIA's optimiser, and the numbers of its warnings.
    {"restrict extra-device-vectorization jump-table-density= diag-suppress= diag-warn= diag-error=",
     leave_to_nvidia},
    // The device decides the architecture, and the result is always one optimised cubin.
    {"arch= gpu-architecture= code= gpu-code= gencode= generate-code= O= optimize= dopt= Ofc= Ofast-compile= "
     "cubin ptx "
     "fatbin c compile x= m64 machine= m= rdc= relocatable-device-code= dc device-c ewp "
     "extensible-whole-program",
     ignore_flag},
    // For host code and for linking it.
    {"g debug pg profile shared fPIC ccbin= compiler-bindir= allow-unsupported-compiler cudart= cudadevrt= "
     "l= library= L= "
     "library-path= Xlinker= linker-options= Xnvlink= nvlink-options= Xfatbin= Xcudafe= default-stream= noeh "
     "no-exceptions "
     "forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts use-local-env "
     "static-global-template-stub= device-entity-has-hidden-visibility= compress-mode= no-compress",
     ignore_flag},
    // How nvcc and NVRTC go about their work, and what they say of it.
    {"t= threads= split-compile= split-compile-extended= v verbose res-usage resource-usage src-in-ptx "
     "source-in-ptx "
     "err-no display-error-number no-err-no no-display-error-number brief-diag= brief-diagnostics= "
     "Wno-deprecated-gpu-targets Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this "
     "device-int128 builtin-move-forward= builtin-initializer-list= minimal no-cache no-source-include pch "
     "pch-dir= "
     "pch-verbose= pch-messages= instantiate-templates-in-pch=",
     ignore_flag},
});

struct Refusal {
  const char* names;
  const char* reason;
};

/// Clang would take some of these for flags of its own.
constexpr auto flag_refusals = std::to_array<Refusal>({
    {"G device-debug", "device code is always optimised; for source lines, give -lineinfo"},
    {"keep keep-dir save-temps", "to keep a compile's files, set the option keep"},
    {"e entries", "to pick a kernel, set the option name"},
    {"optf options-file", "give the flags themselves"},
    {"dlto dlink-time-opt lto ltoir gen-opt-lto dlink device-link link lib r relocatable-link",
     "each source is compiled whole, and nothing is linked to it"},
    {"o output-file odir output-directory E preprocess M MM MD MMD MF MT MP cuda optix-ir run dryrun time "
     "fdevice-syntax-only h help V version",
     "the result is always a kernel to launch"},
});

bool has_name(const char* names, const std::string& name) {
  return llvm::is_contained(pieces_of(names, ' '), name);
}

/// Whether this is nvcc's -Werror, which takes a list of its own kinds of warnings.
bool are_nvccs_warnings(llvm::StringRef list) {
  return has_name(
      "all-warnings cross-execution-space-call default-stream-launch missing-launch-bounds "
      "ext-lambda-captures-this "
      "reorder deprecated-declarations",
      list.split(',').first.str());
}

/// -O3, -lcuda and -L/usr/lib have their values attached.
bool is_ignored_with_its_value(llvm::StringRef flag) {
  return flag.starts_with("-O") || flag.starts_with("-l") || flag.starts_with("-L") ||
         (flag.consume_front("-t") && !flag.empty() &&
          flag.find_first_not_of("0123456789") == llvm::StringRef::npos);
}

}  // namespace

Flags::Flags(const std::vector<std::string>& given) {
  for (auto word = given.begin(); word != given.end(); ++word) {
    if (!word->starts_with('-')) throw CompileError("'" + *word + "' is no flag, nor the value of one");
    // nvcc takes a value after a space within one argument too.
    const std::size_t sign = word->find_first_of("= ");
    Flag flag{.name = llvm::StringRef(*word).substr(0, sign).ltrim('-').str(),
              .value = sign != std::string::npos ? word->substr(sign + 1) : ""};
    const bool has_next = sign == std::string::npos && word + 1 != given.end();
    for (const Refusal& refusal : flag_refusals) {
      if (has_name(refusal.names, flag.name))
        throw CompileError("the flag " + word->substr(0, sign) + " is not supported: " + refusal.reason);
    }
    const auto* const rule = std::ranges::find_if(flag_rules, [&](const FlagRule& each) {
      return has_name(each.names, flag.name) || has_name(each.names, flag.name + "=");
    });
    if (*word == "-O" && !(has_next && !word[1].starts_with('-'))) continue;
    if (rule != flag_rules.end()) {
      if (sign == std::string::npos && has_name(rule->names, flag.name + "=")) {
        if (!has_next) throw CompileError(*word + " needs a value");
        flag.value = *++word;
      }
      rule->apply(*this, flag);
    } else if (flag.name == "Werror" && are_nvccs_warnings(has_next ? word[1] : flag.value)) {
      if (has_next) ++word;
    } else if (flag.name.starts_with('W')) {
      clang.push_back("-" + llvm::StringRef(*word).ltrim('-').str());
    } else if (*word == "-ffp-contract=off") {
      fuse = false;
    } else if (!is_ignored_with_its_value(*word)) {
      front_end.push_back(*word);
      // It may be one of Clang's with a value, which Clang will judge.
      while (word + 1 != given.end() && !word[1].starts_with('-')) front_end.push_back(*++word);
    }
  }
}

}  // namespace warptune

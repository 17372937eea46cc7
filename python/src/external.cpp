#include "external.hpp"

#include <warptune/error.hpp>

#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

template <class Number>
Number number_in(nb::handle object, const char* name) {
  return to_number<Number>(object.attr(name), name);
}

std::string text_in(nb::handle object, const char* name) { return to_string(object.attr(name), name); }

Parameter to_parameter(nb::handle object, std::string_view /*what*/) {
  const std::string kind = text_in(object, "kind");
  return {.name = text_in(object, "name"),
          .type = text_in(object, "type"),
          .kind = kind == "scalar"       ? Parameter::Kind::scalar
                  : kind == "tensor_map" ? Parameter::Kind::tensor_map
                                         : Parameter::Kind::pointer,
          .scalar = to_dtype(object.attr("scalar"), "scalar"),
          .target_is_const = number_in<bool>(object, "target_is_const"),
          .target_leads_on = number_in<bool>(object, "target_leads_on"),
          .swizzle_bytes = number_in<int>(object, "swizzle_bytes"),
          .box = to_vector(object.attr("box"), "box", to_number<int>),
          .is_scratch = kind == "scratch",
          .scratch_bytes = number_in<std::size_t>(object, "scratch_bytes")};
}

Binary to_binary(nb::handle object) {
  return {.signature = {.name = text_in(object, "name"),
                        .parameters = to_vector(object.attr("parameters"), "parameters", to_parameter)},
          .symbol = text_in(object, "symbol"),
          .image = to_image(object.attr("image")),
          .compiler = text_in(object, "compiler"),
          .dynamic_shared_bytes = number_in<int>(object, "shared_bytes"),
          .needs = {.threads = number_in<int>(object, "threads"),
                    .cluster_blocks = number_in<int>(object, "cluster_blocks"),
                    .cooperative = number_in<bool>(object, "cooperative"),
                    .pdl = number_in<bool>(object, "pdl")},
          .code = text_in(object, "code")};
}

}  // namespace

ExternalCompiler to_external_compiler(nb::handle object, nb::list& owner) {
  return {.text = text_in(object, "text"),
          .parameters = to_vector(object.attr("parameters"), "parameters", to_parameter),
          .compile = [callback = Callback(object.attr("compile"), owner)](const Config& config,
                                                                          const std::string& arch) {
            Binary binary;
            callback.visit([&](nb::handle function) {
              const nb::object result = function(to_python(config), to_text(arch));
              if (nb::isinstance<nb::str>(result)) throw CompileError(to_string(result, "an error"));
              binary = to_binary(result);
            });
            return binary;
          }};
}

}  // namespace warptune::python

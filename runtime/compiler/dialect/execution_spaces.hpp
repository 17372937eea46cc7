#pragma once

namespace clang {
class Decl;
class Sema;
}  // namespace clang

namespace warptune {

/// Under -default-device, gives the device a user's function or variable that names no execution space.
void apply_default_space(clang::Sema& sema, clang::Decl& declaration);

}  // namespace warptune

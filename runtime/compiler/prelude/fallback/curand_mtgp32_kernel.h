#pragma once

// Clang's CUDA wrapper includes this cuRAND header. A toolkit without cuRAND finds this empty one instead.

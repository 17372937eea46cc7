// What the tuner checks attention_varlen against. A block makes one head of one query, in fp32. A thread
// scores one key of each 128, and then sums its own columns of their values.

#include "problem.cuh"

constexpr int threads = 128;

__device__ float score_of(const Problem& problem, const TYPE* query, const KV_TYPE* key) {
  constexpr int run = 16 / sizeof(KV_TYPE);
  float sum = 0;
  for (int first = 0; first < problem.head_size; first += run) {
    const uint4 word = *reinterpret_cast<const uint4*>(key + first);
    KV_TYPE values[run];
    memcpy(static_cast<void*>(values), &word, sizeof word);
#pragma unroll
    for (int index = 0; index < run; ++index) sum += float(query[first + index]) * float(values[index]);
  }
  return __fmul_rn(sum, problem.scale);
}

__global__ void attention_varlen_reference(ATTENTION_PARAMETERS) {
  __shared__ float scores[threads];
  __shared__ const KV_TYPE* values[threads];
  const Problem problem = ATTENTION_PROBLEM;
  const int thread = static_cast<int>(threadIdx.x);
  const int token = static_cast<int>(blockIdx.x / heads);
  const int head = static_cast<int>(blockIdx.x % heads);
  int index = 0;
  while (index + 1 < batch && problem.first_token(index + 1) <= token) ++index;
  const Sequence sequence = problem.sequence(index);
  const int query = token - sequence.first_query;
  if (query < 0 || query >= sequence.queries) return;

  float sums[tl::cdiv(V_DEPTH, threads)] = {};
  float largest = sinks != nullptr ? sinks[head] : -INFINITY;
  float total = largest != -INFINITY ? 1 : 0;
  const int end = problem.end_of_visible(sequence, query);
  for (int first = problem.first_visible(sequence, query); first < end; first += threads) {
    __syncthreads();
    if (const int key = first + thread; key < end) {
      const int page = problem.page_of(sequence, key);
      const int place = problem.place_in_page(sequence, key);
      const int kv_head = head / problem.group();
      const bool exists = problem.has_page(page);
      const float score = exists ? score_of(problem, problem.q_row(sequence, query, head),
                                            k + problem.of_k(page, place, kv_head))
                                 : 0;
      scores[thread] = problem.changed(score, sequence, query, head, key);
      values[thread] = exists ? v + problem.of_v(page, place, kv_head) : nullptr;
    }
    __syncthreads();
#pragma unroll 4
    for (int key = 0; key < min(threads, end - first); ++key) {
      if (scores[key] == -INFINITY) continue;
      const float shift = fmaxf(largest, scores[key]);
      const float kept = expf(largest - shift);
      const float weight = expf(scores[key] - shift);
      largest = shift;
      total = (total * kept) + weight;
#pragma unroll
      for (int column = 0; column < V_DEPTH; column += threads) {
        const bool exists = values[key] != nullptr && column + thread < v_size;
        float& sum = sums[column / threads];
        sum = (sum * kept) + (exists ? weight * float(values[key][column + thread]) : 0);
      }
    }
  }
#pragma unroll
  for (int column = 0; column < V_DEPTH; column += threads) {
    if (column + thread < v_size)
      problem.out_row(sequence, query, head)[column + thread] =
          TYPE(total == 0 ? 0 : v_scale * sums[column / threads] / total);
  }
  if (lse != nullptr && thread == 0) problem.lse_of(sequence, query, head) = largest + logf(total);
}

#include <future>
#include <thread>

#include "commands.hpp"
#include "tune/coordinator.hpp"
#include "tune/launcher.hpp"

namespace cli {
namespace {

void tune_alone(const TuneCommand& command) {
  Rank rank(command, nullptr);
  Coordinator coordinator(command, rank, {rank.greeting()});
  while (const auto assigned = coordinator.assign()) coordinator.accept(0, rank.carry_out(assigned->second));
  coordinator.finish();
}

/// Its errors go to rank 0, which reports one for the whole job. An empty message ends it.
void follow(const TuneCommand& command, Communicator& communicator) {
  std::optional<Rank> rank;
  try {
    communicator.send(0, encode(rank.emplace(command, &communicator).greeting()));
  } catch (const std::exception& error) {
    communicator.send(0, encode(Greeting{.error = error.what()}));
  }
  for (std::string bytes; !(bytes = receive(communicator).bytes).empty();) {
    if (rank) communicator.send(0, encode(rank->carry_out(decode_task(bytes))));
  }
}

/// Rank 0 works too, on a thread of its own, so that the others need not wait for it.
void lead(const TuneCommand& command, Communicator& communicator, std::vector<Greeting> greetings) {
  Rank rank(command, &communicator);
  greetings.front() = rank.greeting();
  Coordinator coordinator(command, rank, std::move(greetings));
  std::future<Reply> own;
  while (true) {
    while (auto assigned = coordinator.assign()) {
      if (assigned->first == 0) {
        own = std::async(std::launch::async, &Rank::carry_out, &rank, std::move(assigned->second));
      } else {
        communicator.send(assigned->first, encode(assigned->second));
      }
    }
    if (!coordinator.awaits_reply()) break;
    if (const auto message = communicator.poll()) {
      coordinator.accept(message->from, decode_reply(message->bytes));
    } else if (own.valid() && own.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      coordinator.accept(0, own.get());
    } else {
      coordinator.catch_up();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  coordinator.finish();
}

}  // namespace

void TuneCommand::run() const {
  const std::unique_ptr<Communicator> communicator = join_mpi_job();
  if (!communicator) {
    tune_alone(*this);
  } else if (communicator->rank != 0) {
    follow(*this, *communicator);
  } else {
    // However this ends, the others are told to stop.
    const auto dismiss = [](Communicator* all) {
      for (int rank = 1; rank < all->size; ++rank) all->send(rank, {});
    };
    const std::unique_ptr<Communicator, decltype(dismiss)> dismissal(communicator.get());
    std::vector<Greeting> greetings(communicator->size);
    for (int left = communicator->size - 1; left > 0; --left) {
      const Communicator::Message message = receive(*communicator);
      greetings[message.from] = decode_greeting(message.bytes);
    }
    lead(*this, *communicator, std::move(greetings));
  }
}

}  // namespace cli

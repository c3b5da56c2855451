import java.lang.management.ManagementFactory;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;

/** Answers the runner's requests, as bench/README.md describes, for the Java peers. */
public final class Driver {
  private static final List<List<Client>> OPENED = new ArrayList<>();

  public static void main(String[] arguments) {
    for (var input = new Scanner(System.in); input.hasNextLine(); ) {
      orExit(() -> System.out.println(answer(new Scanner(input.nextLine()))));
    }
    System.exit(0);
  }

  static void orExit(Client.Step step) {
    try {
      step.run();
    } catch (Throwable failure) {
      exit(failure);
    }
  }

  static Void exit(Throwable failure) {
    failure.printStackTrace();
    Runtime.getRuntime().halt(1);
    return null;
  }

  private static String answer(Scanner request) throws Exception {
    String verb = request.next();
    return switch (verb) {
      case "open" -> open(request.next(), URI.create(request.next()), request.nextInt());
      case "close" -> closeAll();
      case "load", "flight", "handover" -> run(verb, request);
      default -> throw new IllegalArgumentException(verb);
    };
  }

  private static String run(String verb, Scanner request) throws InterruptedException {
    var compiler = ManagementFactory.getCompilationMXBean();
    long compiledBefore = compiler.getTotalCompilationTime();
    var workloads = new Workloads(OPENED.get(request.nextInt()), request.nextInt());
    String reply =
        switch (verb) {
          case "load" -> workloads.load(request.nextInt(), request.nextInt(), request.nextInt());
          case "flight" -> workloads.flight(request.nextInt());
          default -> workloads.handover(request.nextInt());
        };
    return reply + " compiling_ms=" + (compiler.getTotalCompilationTime() - compiledBefore);
  }

  private static String open(String library, URI url, int count) throws Exception {
    var clients = new ArrayList<Client>();
    for (int i = 0; i < count; i++) {
      clients.add(Peers.open(library, url));
    }
    OPENED.add(clients);
    return "id=" + (OPENED.size() - 1);
  }

  private static String closeAll() throws Exception {
    for (var clients : OPENED) {
      for (var client : clients) {
        client.closer().close();
      }
    }
    OPENED.clear();
    return "open=0";
  }
}

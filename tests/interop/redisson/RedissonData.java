import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.codec.Codec;
import org.redisson.client.codec.StringCodec;

/** The calls METHOD bytes|string NAME ARGUMENT... on collections. Elements travel as hex. */
final class RedissonData {
    private final boolean text;

    private RedissonData(boolean text) {
        this.text = text;
    }

    static Object call(RedissonClient client, String[] words) throws InterruptedException {
        return new RedissonData(words[1].equals("string")).run(client, words[2], words);
    }

    private Object run(RedissonClient client, String name, String[] words) throws InterruptedException {
        Codec codec = text ? StringCodec.INSTANCE : ByteArrayCodec.INSTANCE;
        return switch (words[0]) {
            case "queue.offer" -> client.getQueue(name, codec).offer(in(words[3]));
            case "queue.poll" -> out(client.getQueue(name, codec).poll());
            case "queue.take" -> out(client.getBlockingQueue(name, codec).poll(60, TimeUnit.SECONDS));
            case "deque.offerFirst" -> client.getDeque(name, codec).offerFirst(in(words[3]));
            case "deque.pollLast" -> out(client.getDeque(name, codec).pollLast());
            case "list.add" -> client.getList(name, codec).add(in(words[3]));
            case "list.all" -> all(client.getList(name, codec).readAll());
            case "set.add" -> client.getSet(name, codec).add(in(words[3]));
            case "set.contains" -> client.getSet(name, codec).contains(in(words[3]));
            case "set.all" -> all(client.getSet(name, codec).readAll());
            case "map.put" -> client.getMap(name, codec).fastPut(in(words[3]), in(words[4]));
            case "map.get" -> out(client.getMap(name, codec).get(in(words[3])));
            case "long.add" -> client.getAtomicLong(name).addAndGet(Long.parseLong(words[3]));
            case "long.get" -> client.getAtomicLong(name).get();
            case "long.compareAndSet" -> client.getAtomicLong(name)
                    .compareAndSet(Long.parseLong(words[3]), Long.parseLong(words[4]));
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    private Object in(String hex) {
        byte[] bytes = HexFormat.of().parseHex(hex);
        return text ? new String(bytes, StandardCharsets.UTF_8) : bytes;
    }

    private String out(Object element) {
        if (element == null) {
            return "null";
        }
        byte[] bytes = text ? ((String) element).getBytes(StandardCharsets.UTF_8) : (byte[]) element;
        return HexFormat.of().formatHex(bytes);
    }

    private String all(Collection<Object> elements) {
        return elements.stream().map(this::out).collect(Collectors.joining("\t"));
    }
}

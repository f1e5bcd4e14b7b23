#!lua
-- Add messages to a stream.
-- KEYS: stream. ARGV: document, stamp ('' for none), document, stamp...
for i = 1, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('XADD', KEYS[1], '*', 'doc', ARGV[i])
  else
    redis.call('XADD', KEYS[1], '*', 'doc', ARGV[i], 'stamp', ARGV[i + 1])
  end
end

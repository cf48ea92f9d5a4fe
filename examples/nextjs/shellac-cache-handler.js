// A cacheHandler for Next.js that leaves the storing to Shellac. Each replica would otherwise keep a copy of its own,
// which a revalidation on another replica does not reach, and from which the cache would fill itself again.

// Shellac splits tags at spaces and commas.
const asKey = encodeURIComponent;

module.exports = class ShellacCacheHandler {
  async get() {
    return null;
  }

  // Next.js sends these headers with the page. A path is a tag too, so revalidatePath needs nothing more.
  async set(key, data) {
    const tags = data?.headers?.["x-next-cache-tags"];
    if (tags) {
      data.headers.xkey = tags.split(",").map(asKey).join(" ");
    }
  }

  async revalidateTag(tags) {
    const keys = [tags].flat().map(asKey);
    if (keys.length === 0) {
      return;
    }
    const token = process.env.SHELLAC_TOKEN;
    const reply = await fetch(`${process.env.SHELLAC_URL}/purge/xkey`, {
      method: "POST",
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: JSON.stringify({ keys }),
      cache: "no-store",
      signal: AbortSignal.timeout(15000),
    });
    if (reply.status !== 200) {
      throw new Error(`Shellac did not purge ${keys.join(" ")}: ${reply.status} ${await reply.text()}`);
    }
  }

  resetRequestCache() {}
};

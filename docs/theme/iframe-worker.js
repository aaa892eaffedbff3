// The theme searches in a web worker, and browsers refuse to start one for a page opened from disk.
// Given a script of this name, the theme does not fetch its own stand-in from a CDN.
{
  class FrameWorker extends EventTarget {
    constructor(address) {
      super();
      const frame = document.createElement("iframe");
      frame.hidden = true;
      frame.srcdoc = `<script src="${new URL(address, location.href)}"></script>`;
      this.started = new Promise((resolve) => frame.addEventListener("load", resolve)).then(() => {
        frame.contentWindow.postMessage = (data) => this.dispatchEvent(new MessageEvent("message", { data }));
      });
      this.frame = document.body.appendChild(frame);
    }

    async postMessage(data) {
      await this.started;
      this.frame.contentWindow.dispatchEvent(new MessageEvent("message", { data }));
    }
  }

  window.Worker = class extends (location.protocol === "file:" ? FrameWorker : Worker) {
    // The search would take the dashes of "--require" and the colon of "recall:cat" for its own operators.
    postMessage(message) {
      const isQuery = typeof message.data === "string";
      super.postMessage(isQuery ? { ...message, data: message.data.replace(/[-+:^~.]+/g, " ") } : message);
    }
  };
}
